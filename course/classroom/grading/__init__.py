"""Marking a folder of handed-in notebooks."""
