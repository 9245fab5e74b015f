"""From targets, manifests and options to the checks to run."""
