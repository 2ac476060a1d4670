"""scikit-learn wrappers over the locators."""
