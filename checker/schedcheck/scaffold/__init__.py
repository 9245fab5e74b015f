"""`schedcheck init`: the first files of a model."""
