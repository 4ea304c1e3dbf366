//! Draws times as bars.

const WIDTH: f64 = 720.0;
/// Where the bars start.
const LEFT: f64 = 100.0;
/// The length of the longest bar.
const LONGEST: f64 = 540.0;
/// The distance from one bar to the next.
const PITCH: f64 = 30.0;

/// An SVG image with one bar for each name and its seconds.
pub fn bars(title: &str, bars: &[(&str, f64)]) -> String {
    let most = bars.iter().map(|&(_, seconds)| seconds).fold(0.0, f64::max);
    let height = PITCH * (bars.len() as f64 + 1.5);
    let mut image = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{LEFT}" y="22" font-weight="bold">{title}</text>
"##
    );
    for (row, &(name, seconds)) in (1..).zip(bars) {
        let top = PITCH * f64::from(row) + 6.0;
        let length = LONGEST * seconds / most;
        let colour = if name.starts_with("legato") { "#1f6feb" } else { "#9aa4af" };
        let baseline = top + 16.0;
        let before = LEFT - 8.0;
        let after = LEFT + length + 8.0;
        image += &format!(
            r#"<text x="{before}" y="{baseline}" text-anchor="end">{name}</text>
<rect x="{LEFT}" y="{top}" width="{length:.1}" height="22" fill="{colour}"/>
<text x="{after:.1}" y="{baseline}">{seconds:.2} s</text>
"#
        );
    }
    image + "</svg>\n"
}
