"""The one search for settings, and the validation rows that it judges on."""
