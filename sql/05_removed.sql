-- Routines that a release had and this one has not. Only the extension's own script may drop them.

DROP FUNCTION IF EXISTS
    geodb._attached_as(regclass), geodb._remove_demo(),
    geodb._verdict(integer, boolean), geodb._verdicts(integer, geometry);
