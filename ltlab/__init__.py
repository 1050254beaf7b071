"""Find how the long tail of a ratings data set should borrow from similar items."""
