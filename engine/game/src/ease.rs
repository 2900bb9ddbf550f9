//! Easing curves.

use std::f64::consts::TAU;

/// How a tween gets from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ease {
    /// At one speed.
    #[default]
    Linear,
    /// From rest, as the square of the time.
    QuadIn,
    /// To rest, by the same curve reversed.
    QuadOut,
    /// Slow at the start and at the end.
    QuadInOut,
    /// From rest, as the cube of the time.
    CubicIn,
    /// To rest, by the same curve reversed.
    CubicOut,
    /// Slow at the start and at the end.
    CubicInOut,
    /// Half a wave.
    SineInOut,
    /// A tenth past the end, and back.
    BackOut,
    /// It swings about the end.
    ElasticOut,
    /// It bounces off the end.
    BounceOut,
}

impl Ease {
    /// The progress at a share of the time. It is exactly 0 and 1 at the ends.
    pub fn at(self, time: f64) -> f64 {
        if time <= 0.0 || time >= 1.0 {
            return time.clamp(0.0, 1.0);
        }
        let rest = 1.0 - time;
        let both =
            |power: i32| if time < 0.5 { 0.5 * (2.0 * time).powi(power) } else { 1.0 - 0.5 * (2.0 * rest).powi(power) };
        match self {
            Self::Linear => time,
            Self::QuadIn => time.powi(2),
            Self::QuadOut => 1.0 - rest.powi(2),
            Self::QuadInOut => both(2),
            Self::CubicIn => time.powi(3),
            Self::CubicOut => 1.0 - rest.powi(3),
            Self::CubicInOut => both(3),
            Self::SineInOut => 0.5 - 0.5 * (time * TAU * 0.5).cos(),
            Self::BackOut => 1.0 - rest.powi(2) * (rest - 1.7 * time),
            Self::ElasticOut => 1.0 - (-10.0 * time).exp2() * (time * TAU / 0.3).cos(),
            // A fall and three hops, each half as long as the one before: their middles and half widths, in elevenths.
            Self::BounceOut => {
                let hops = [(0.0, 4.0), (6.0, 2.0), (9.0, 1.0), (10.5, 0.5)];
                let heights =
                    hops.map(|(middle, half): (f64, f64)| (half * half - (time * 11.0 - middle).powi(2)) / 16.0);
                1.0 - heights.into_iter().fold(0.0, f64::max)
            }
        }
    }
}
