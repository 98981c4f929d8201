"""One module a lesson: its exercises, figures and explorers."""
