"""What happened in a conversation, in the one form that every source yields and the archive keeps."""
