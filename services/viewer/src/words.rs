//! Numbers, as a person reads them.

pub use inquest_render::count;

/// What a chart's values measure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Plain,
    PerSecond,
    Seconds,
    Bytes,
    BytesPerSecond,
    Ratio,
}

impl Unit {
    pub fn write(self, value: f64) -> String {
        let scaled = |steps: &[(f64, &str)]| {
            let (size, name) = steps.iter().rfind(|(size, _)| value.abs() >= *size).unwrap_or(&steps[0]);
            format!("{}{name}", rounded(value / size))
        };
        match self {
            _ if value == 0.0 => "0".to_owned(),
            Self::Plain => scaled(&[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")]),
            Self::PerSecond => format!("{}/s", Self::Plain.write(value)),
            Self::Seconds => scaled(&[(1e-6, " µs"), (1e-3, " ms"), (1.0, " s")]),
            Self::Bytes => {
                scaled(&[(1.0, " B"), (1024.0, " KiB"), (1_048_576.0, " MiB"), (1_073_741_824.0, " GiB")])
            }
            Self::BytesPerSecond => format!("{}/s", Self::Bytes.write(value)),
            Self::Ratio => format!("{}%", rounded(value * 100.0)),
        }
    }
}

/// To three significant digits.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if (1e-4..1e6).contains(&short.abs()) { short.to_string() } else { format!("{short:e}") }
}

pub fn micros(micros: u64) -> String {
    Unit::Seconds.write(micros as f64 / 1e6)
}

/// For an SVG attribute, since the pages' policy allows no inline style.
pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 })
}

/// An identifier such as `timed_out`, in words.
pub fn spaced(name: &str) -> String {
    name.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_three_digits_and_their_unit() {
        for (unit, value, expected) in [
            (Unit::Seconds, 0.40213, "402 ms"),
            (Unit::Bytes, 268_435_456.0, "256 MiB"),
            (Unit::Ratio, 0.3149, "31.5%"),
            (Unit::PerSecond, 12_345.0, "12.3k/s"),
            (Unit::Plain, -0.002, "-0.002"),
            (Unit::Plain, 1e300, "1e288T"),
        ] {
            assert_eq!(unit.write(value), expected);
        }
    }
}
