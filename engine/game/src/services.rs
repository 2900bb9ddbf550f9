//! Values by their types.

use std::any::{Any, TypeId};

/// At most one value of each type. They are dropped in the reverse of the order in which they came.
#[derive(Default)]
pub struct Services(Vec<Box<dyn Any>>);

impl Services {
    /// Adds a value, and gives the one of its type that it replaces.
    pub fn insert<T: Any>(&mut self, value: T) -> Option<T> {
        let old = self.remove();
        self.0.push(Box::new(value));
        old
    }

    /// The value of a type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }

    /// The value of a type.
    pub fn get_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.0.iter_mut().find_map(|value| value.downcast_mut())
    }

    /// The value of a type, which is made if there is none.
    pub fn get_or_insert_with<T: Any>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        if self.get::<T>().is_none() {
            self.0.push(Box::new(make()));
        }
        self.get_mut().expect("just inserted")
    }

    /// The value of a type, or an error that names the type.
    pub fn require<T: Any>(&mut self) -> crate::Result<&mut T> {
        self.get_mut().ok_or_else(|| format!("no {} has been provided", std::any::type_name::<T>()).into())
    }

    /// Takes the value of a type out.
    pub fn remove<T: Any>(&mut self) -> Option<T> {
        let index = self.0.iter().position(|value| (**value).type_id() == TypeId::of::<T>())?;
        self.0.remove(index).downcast().ok().map(|value| *value)
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.0.drain(..).rev().for_each(drop);
    }
}
