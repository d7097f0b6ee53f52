"""Training itself: the step, its batches and optimisers, and the devices that it runs on."""
