"""Tables, figures, claims and the HTML page, made from a run's tidy tables alone."""
