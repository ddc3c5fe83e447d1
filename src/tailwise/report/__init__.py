"""Tables, figures, verdicts and the page, from a run's tidy tables alone."""
