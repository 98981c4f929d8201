"""What happens inside a convolutional network, above all in its backward pass."""
