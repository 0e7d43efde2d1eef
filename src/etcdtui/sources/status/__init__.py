"""What is known of a member besides its log: from its host, its metrics or a saved command.

Each such source is turned into `MemberStatus` lines, so that the rest reads, saves and redacts one
form.
"""
