"""Models, and how they are trained, described and saved."""
