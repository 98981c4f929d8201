"""Pictures of arrays, and widgets that let you move them."""
