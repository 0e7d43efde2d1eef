"""Who the members are and what happened to them: the facts that findings reason from."""
