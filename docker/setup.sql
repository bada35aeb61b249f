CREATE EXTENSION geodb CASCADE;
CALL geodb.setup();
CALL geodb.warm_up();
