"""The chapters that every report has."""
