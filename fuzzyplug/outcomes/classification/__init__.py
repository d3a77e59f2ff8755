"""The classification outcome: its metrics, calibration and performance estimate."""
