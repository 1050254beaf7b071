"""Methods compared over several data sets and seeds, with one study for each of the three."""
