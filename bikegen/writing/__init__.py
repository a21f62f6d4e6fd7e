"""Write files so that nothing is lost, whatever else happens meanwhile."""
