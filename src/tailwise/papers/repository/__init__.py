"""The results that the Extreme Classification Repository collects from many papers."""
