//! Units of length, by the names that people and programs give them.

/// The length of the unit with this name, in any letter case.
pub(crate) fn length_unit_m(name: &str) -> Option<f64> {
    let name: String = name.to_lowercase().chars().filter(|letter| !matches!(letter, ' ' | '_' | '-' | '.')).collect();
    match name.as_str() {
        "m" | "metre" | "metres" | "meter" | "meters" => Some(1.0),
        "km" | "kilometre" | "kilometres" | "kilometer" | "kilometers" => Some(1000.0),
        "dm" | "decimetre" | "decimetres" | "decimeter" | "decimeters" => Some(0.1),
        "cm" | "centimetre" | "centimetres" | "centimeter" | "centimeters" => Some(0.01),
        "mm" | "millimetre" | "millimetres" | "millimeter" | "millimeters" => Some(0.001),
        "ft" | "foot" | "feet" | "'" | "′" | "internationalfoot" | "footintl" => Some(0.3048),
        "ftus" | "usft" | "footus" | "ussurveyfoot" | "ussurveyfeet" => Some(1200.0 / 3937.0),
        "in" | "inch" | "inches" | "\"" | "″" => Some(0.0254),
        "yd" | "yard" | "yards" => Some(0.9144),
        _ => None,
    }
}
