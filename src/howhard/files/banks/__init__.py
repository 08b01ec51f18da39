"""Question banks as learning platforms export them: Moodle XML, QTI 2 and 3, and Canvas's QTI 1.2."""
