"""Switch a deployment's admission on and off, and roll it back."""
