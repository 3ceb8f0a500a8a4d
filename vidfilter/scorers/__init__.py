"""Models: what scores a keyframe from 0 to 1."""
