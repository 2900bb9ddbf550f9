//! The stack of scenes.

use std::any::Any;

use crate::scene::{Content, Order};
use crate::{Context, Result, Scene};

pub(crate) struct Staged {
    pub scene: Box<dyn Scene>,
    content: Content,
}

impl Staged {
    /// What the scene adds meanwhile is its own.
    pub fn call<T>(&mut self, context: &mut Context, method: impl FnOnce(&mut dyn Scene, &mut Context) -> T) -> T {
        std::mem::swap(&mut self.content, &mut context.content);
        let result = method(&mut *self.scene, context);
        std::mem::swap(&mut self.content, &mut context.content);
        result
    }
}

#[derive(Default)]
pub(crate) struct Director {
    pub stack: Vec<Staged>,
}

impl Director {
    /// Calls the top scene, if there is one, and carries out what it asks for.
    pub fn call(
        &mut self,
        context: &mut Context,
        method: impl FnOnce(&mut dyn Scene, &mut Context) -> Result,
    ) -> Result {
        self.call_top(context, method)?;
        while let Some(order) = context.orders.pop_front() {
            // The press that ended one scene must not reach the next.
            context.input.end_frame();
            self.obey(context, order)?;
        }
        Ok(())
    }

    fn call_top(
        &mut self,
        context: &mut Context,
        method: impl FnOnce(&mut dyn Scene, &mut Context) -> Result,
    ) -> Result {
        self.stack.last_mut().map_or(Ok(()), |top| top.call(context, method))
    }

    fn obey(&mut self, context: &mut Context, order: Order) -> Result {
        let beneath = self.stack.len().saturating_sub(1);
        let (kept, next, parameters) = match order {
            Order::Present(scene) => (self.stack.len(), Some(scene), None),
            Order::Replace(scene) => (beneath, Some(scene), None),
            Order::Dismiss => (beneath, None, None),
            Order::DismissTo(kind, name, parameters) => {
                let index =
                    self.stack[..beneath].iter().rposition(|staged| (&*staged.scene as &dyn Any).type_id() == kind);
                (index.ok_or_else(|| format!("there is no {name} to go back to"))? + 1, None, Some(parameters))
            }
            Order::Exit => (0, None, None),
        };
        self.truncate(context, kept);
        let Some(scene) = next else {
            return self.call_top(context, |scene, context| scene.resume(context, parameters));
        };
        self.stack.push(Staged { scene, content: Content::default() });
        self.call_top(context, |scene, context| scene.initialise(context))
    }

    /// Ends all but the lowest scenes, from the top down.
    pub fn truncate(&mut self, context: &mut Context, kept: usize) {
        for mut staged in self.stack.drain(kept..).rev() {
            staged.call(context, |scene, context| scene.finalise(context));
            let Content { sprites, resources } = staged.content;
            sprites.into_iter().for_each(|sprite| context.overlay.canvas().remove_texture(sprite));
            context.offers.retain(|payload| !resources.contains(&payload.id()));
            context.withdrawals.extend(resources.into_iter().rev());
        }
    }
}
