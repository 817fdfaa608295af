"""Arrays, tables, regions and units, and the sums over them."""
