"""Sample documents for `medgloss demo`. They are model-written, and describe no real patient or study."""
