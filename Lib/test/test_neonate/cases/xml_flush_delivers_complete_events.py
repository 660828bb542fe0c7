# With reparse deferral, which the system's expat may have at any version, flush() must override it.
import xml.etree.ElementTree as ElementTree

parser = ElementTree.XMLPullParser(events=("start", "end"))
for character in "<document><item></item></document>":
    parser.feed(character)
    parser.flush()
    for event, element in parser.read_events():
        print(character, event, element.tag)
