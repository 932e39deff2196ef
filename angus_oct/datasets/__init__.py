"""Study lists, labelled sets, masks, classes and splits."""
