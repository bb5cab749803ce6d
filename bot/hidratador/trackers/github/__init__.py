"""The GitHub tracker."""
