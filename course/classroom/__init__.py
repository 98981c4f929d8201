"""The command line: open, check, build, publish and grade the lessons."""
