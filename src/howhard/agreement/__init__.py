"""Paper 1: do a judge's answers agree with the difficulties that pupils' answers give?"""
