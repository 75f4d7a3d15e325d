"""Groups that share one response: their compositions, and differences, means and trends across them."""
