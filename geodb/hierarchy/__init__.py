"""Ways to divide the Earth into nested areas."""
