"""Label files as they are downloaded or typed, joined to photos."""

from afinn_features.labels.joining import Labels, label_photos, mark_identical

__all__ = ["Labels", "label_photos", "mark_identical"]
