"""Methods compared over several data sets and seeds, with a study for each combination."""
