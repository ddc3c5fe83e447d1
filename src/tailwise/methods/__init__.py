"""The methods. Each module or folder whose name has no leading underscore holds one method."""
