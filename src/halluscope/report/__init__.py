"""Results for the eye: report.html, the printed figures and the LaTeX tables. None of it computes a rate."""
