"""Paper 2, section 5: change one property of an item, and see whether its difficulty follows."""
