"""Following conversations across requests, and explaining what broke their prefix cache."""

from seekmend.core.tracking.codes import CODES
from seekmend.core.tracking.event import Event
from seekmend.core.tracking.tracker import Tracker

__all__ = ["CODES", "Event", "Tracker"]
