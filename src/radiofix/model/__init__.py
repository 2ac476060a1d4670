"""A filter, anchors and a locator as one object, with its fitting and its file."""
