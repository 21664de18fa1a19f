"""What every layer needs: errors, JSON objects, quantities, input checks, findings and text layout."""
