"""From detector level back to truth level."""
