"""Things that can be both seen and heard. A sound belongs to a picture as far as both suggest the same ones."""

_EVENTS = """
a man talking; a woman talking; a child talking; people having a conversation; a person giving a speech;
a news reader speaking; a narrator explaining a presentation; a sports commentator; people laughing; a baby crying;
a person screaming; a person whispering; a person coughing; a person eating; a person sleeping and snoring;
a crowd cheering; an audience clapping; children playing; a busy restaurant; a man singing; a woman singing;
a choir singing; a rapper rapping; a rock band playing; an orchestra playing; a person playing the piano;
a person playing the guitar; a person playing the violin; a person playing the cello; a person playing the drums;
a person playing the flute; a person playing the trumpet; a person playing the saxophone;
a person playing the accordion; a church organ; a DJ playing electronic music; people dancing to music;
a cartoon with playful music; cartoon characters with funny voices; an animated advert with upbeat music;
a dramatic film scene with epic music; a dark, suspenseful film scene; a calm landscape with gentle music;
a video game; a science fiction battle; a sword fight; people fighting; gunfire; an explosion; fireworks;
a fire burning; a dog barking; a cat meowing; birds singing; a parrot squawking; chickens clucking; ducks quacking;
a cow mooing; sheep bleating; a horse galloping; pigs grunting; a lion roaring; a monster growling; insects buzzing;
frogs croaking; rain falling; a thunderstorm; wind blowing; waves on a beach; a river flowing;
water running from a tap; people swimming and splashing; under water; a forest; traffic on a street; a car engine;
a racing car; driving inside a car; a motorcycle; a truck; a bus; a train passing; an aeroplane; a helicopter;
a rocket launch; a motor boat; a tractor; a bicycle; a skateboard; an emergency vehicle with a siren;
a factory machine; a construction site; a drill; sawing wood; hammering; a lawn mower; a vacuum cleaner; a hair dryer;
a sewing machine; a small electric motor; food frying in a pan; chopping vegetables; dishes in a kitchen;
pouring a drink; typing on a keyboard; a telephone ringing; a clock ticking; an alarm ringing; church bells;
a door closing; footsteps; paper rustling; hands handling an object; glass breaking; a ball game; a tennis match;
a quiet room
"""
EVENTS = [event.strip() for event in _EVENTS.split(";")]
