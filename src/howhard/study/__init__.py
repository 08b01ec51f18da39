"""What every job starts from: the study file, the calibrated item bank and the run folder."""
