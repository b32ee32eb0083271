"""Works out who speaks when: from lip sync, sound and subtitles, with the artist's marks on top."""
