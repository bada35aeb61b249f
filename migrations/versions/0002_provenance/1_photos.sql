ALTER TABLE geodb.photo
    ADD taken_precision interval,
    ADD taken_offset    interval,
    ADD camera          text,
    ADD people          text[];
COMMENT ON COLUMN geodb.photo.taken IS 'By the local clock. A period, such as a year, is stored as its start.';
COMMENT ON COLUMN geodb.photo.taken_precision IS 'How far the true time may be from taken: 1 second, 1 day, 10 years.';
COMMENT ON COLUMN geodb.photo.taken_offset IS 'How far that clock was ahead of UTC, if the file says.';
COMMENT ON COLUMN geodb.photo.camera IS 'Its make and model.';
COMMENT ON COLUMN geodb.photo.people IS 'Who is in the photo. These names in its title or caption are not places.';
