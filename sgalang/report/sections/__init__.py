"""The parts of a report. Each is left out where it has nothing to say."""
